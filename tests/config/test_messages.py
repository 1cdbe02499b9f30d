"""Errors and stored messages: English for programs, the reader's language for people."""

import json

import pytest
from django.utils import translation
from django.utils.translation import gettext_lazy as _

from billing.models import TaxInvoiceStatus
from config.core.errors import DomainError
from config.core.messages import Message, from_json, to_json, translate

TOO_LONG = _("Use 1 to %(most)s characters.")


@pytest.mark.parametrize("language", ["en", "zh-hans"])
def test_programs_get_english_whichever_language_is_active(language):
    with translation.override(language):
        error = DomainError(TOO_LONG, {"most": 100}, field="title", limit=100)
        assert translation.get_language() == language
        assert str(error) == error.message == "title: Use 1 to 100 characters."
    assert error.param == "title"
    assert error.details == {"limit": 100}


def test_an_error_is_translated_when_it_is_shown_not_when_it_is_raised():
    with translation.override("en"):
        error = DomainError(TOO_LONG, {"most": 100}, field="title")
        assert error.translated() == "Use 1 to 100 characters."
    with translation.override("zh-hans"):
        assert error.translated() == "请填写 1 至 100 个字符。"


def test_param_names_the_input_and_leaves_the_message_alone():
    error = DomainError("It is 100% spent.", param="bill")
    assert (error.message, error.param) == ("It is 100% spent.", "bill")


def test_a_choice_is_its_value_in_english_and_its_label_in_chinese():
    text = _("The tax invoice is %(status)s, which does not allow this.")
    message = Message(text, status=TaxInvoiceStatus.REVERSAL_REQUESTED)
    assert message == "The tax invoice is reversal_requested, which does not allow this."
    with translation.override("zh-hans"):
        assert translate(message) == "发票当前状态为“待红冲”，不能执行此操作。"


def test_a_stored_message_translates_its_parts_but_never_a_users_text():
    problem = str(ValueError(Message(_("is too large"))))
    message = Message(_("%(cell)s %(problem)s."), cell="Paid %(x)s", problem=problem)
    stored = from_json(json.loads(json.dumps(to_json(message))))
    assert stored == "Paid %(x)s is too large."
    with translation.override("zh-hans"):
        assert translate(stored) == "Paid %(x)s 数值过大。"


def test_text_with_no_translation_is_kept():
    with translation.override("zh-hans"):
        assert translate("") == ""
        assert translate("Asked by phone, 50% off") == "Asked by phone, 50% off"
        assert translate(Message("Reworded since %(day)s.", day=1)) == "Reworded since 1."

import gettext
import os

from config.translations import compile_translations


def test_an_edited_catalogue_is_compiled_again(tmp_path):
    locale = tmp_path / "billing" / "portal" / "locale"
    source = locale / "zh_Hans" / "LC_MESSAGES" / "django.po"
    source.parent.mkdir(parents=True)
    header = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\n'
    for word in ("付款", "支付"):
        source.write_text(f'{header}msgid "Pay"\nmsgstr "{word}"\n', encoding="utf-8")
        compile_translations(tmp_path)
        with source.with_suffix(".mo").open("rb") as compiled:
            assert gettext.GNUTranslations(compiled).gettext("Pay") == word
            os.utime(compiled.name, (0, 0))

import csv
import io
import zipfile

from billing.sandbox import controls
from tests.billing.sandbox.merchant import call, charge, http


def ask(day="2027-01-10"):
    return call("data.dataservice.bill.downloadurl.query", bill_type="trade", bill_date=day)


def test_a_statement_has_alipays_layout(agreement, wait):
    charge()
    controls.refund_in_console("B1A1", 2000)
    wait(hours=19)
    archive = zipfile.ZipFile(io.BytesIO(http().get(ask()["bill_download_url"]).content))
    name = archive.namelist()[1]
    assert name.encode("cp437").decode("gbk") == "20880000000000010156_20270110_业务明细.csv"
    lines = archive.read(name).decode("gbk").split("\r\n")
    rows = list(csv.DictReader(line for line in lines if not line.startswith("#")))
    assert [len(row) for row in rows] == [25, 25]
    assert [(row["业务类型"], row["订单金额（元）"], row["服务费（元）"]) for row in rows] == [
        ("交易\t", "50.00", "-0.30"),
        ("退款\t", "-20.00", "0.12"),
    ]
    assert "#退款合计：1笔，商家实收退款共-20.00元，商家优惠退款共0.00元" in lines


def test_it_is_ready_at_nine_and_its_link_lasts_thirty_seconds(agreement, wait, client):
    charge()
    wait(hours=18, minutes=59)
    assert ask()["sub_code"] == "isp.bill_not_exist"
    wait(minutes=1)
    url = ask()["bill_download_url"]
    assert client.get(url).status_code == 200
    wait(seconds=31)
    assert client.get(url).status_code == 403


def test_an_empty_day_may_or_may_not_have_one(now):
    assert ask("2027-01-08")["sub_code"] == "isp.bill_not_exist"
    controls.behave(empty_day_has_statement=True)
    assert ask("2027-01-08")["bill_file_code"] == "EMPTY_DATA_WITH_BILL_FILE"

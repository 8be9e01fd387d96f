import promptgauge as pg
from promptgauge.documents import read_document


def test_an_e_mail_with_a_photo_is_its_words_and_names_the_photo(shared):
    mail = read_document("a.eml", (shared / "cases" / "open" / "mail-with-photo.eml").read_bytes())
    assert "Please send a new one." in mail.text and pg.count(mail.text, "gpt-4o").total < 100
    assert ["parcel.jpg" in notice.text for notice in mail.notices] == [True]

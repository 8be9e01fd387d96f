import contextlib
import random
from email.message import EmailMessage
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pptx
import pytest
import xlsxwriter
from PIL import Image

from promptgauge import InputError
from promptgauge.core.pdf import Page
from promptgauge.documents import File, files, find_files, office, read_document, reading
from tests.support.documents import pdf, word

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)
STAMP = "Received by the registry on 3 March 2026, case 2026-CV-0041\nConfidential: subject to a protective order"


def word_xml(**parts):
    saved = BytesIO()
    with ZipFile(saved, "w", ZIP_DEFLATED) as archive:
        for name, xml in parts.items():
            archive.writestr(f"word/{name}.xml", f"<w:part {NAMESPACES}>{xml}</w:part>")
    return saved.getvalue()


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def test_a_pdf_gives_its_pages_in_order():
    document = read_document("a.PDF", pdf("First line\nGrüße", "Second page"))
    assert document == ("First line\nGrüße\n\nSecond page", 2, (), 0)


def test_a_pdf_is_known_without_its_suffix():
    assert read_document("download", pdf("Hello")).text == "Hello"


def test_scanned_pages_among_readable_ones_are_reported():
    document = read_document("a.pdf", pdf("Cover letter", "", "", scanned=[1, 2]))
    assert document.text.strip() == "Cover letter"
    assert "2 of its 3 pages" in document.notices[0].text


@pytest.mark.parametrize("options", [{"picture": (120, 60)}, {"invisible": True}], ids=["logo", "recognised text"])
def test_a_short_page_with_a_picture_need_not_be_a_scan(options):
    assert read_document("a.pdf", pdf("Total: 40 EUR", scanned=[0], **options)) == ("Total: 40 EUR", 1, (), 0)


def test_a_word_files_scans_are_reported_and_its_logos_are_not():
    (warning,) = read_document("a.docx", word("A letter. " * 100, 6, 1)).notices
    assert "1 page-sized picture" in warning.text
    assert read_document("a.docx", word("Total: 40 EUR", 1)) == ("Total: 40 EUR", None, (), 0)


def test_a_forms_values_are_part_of_its_text():
    fields = [b"/FT /Tx /T (name) /V (Ana Ruiz)", b"/FT /Tx /T (unused)", b"/FT /Btn /T (agrees) /V /Off /AS /Off"]
    assert read_document("a.pdf", pdf("Name:", fields=fields)).text == "Name:\nAna Ruiz"


def test_a_word_divided_between_a_pdfs_lines_is_whole():
    assert read_document("a.pdf", pdf("An inter-\nnational agree-\nment")).text == "An international agreement"


def test_a_pdf_whose_letters_are_unknown_is_reported():
    (warning,) = read_document("a.pdf", pdf("\x03\x04\x05 \x06\x07\x10\x11")).notices
    assert "garbled" in warning.text


@pytest.mark.parametrize(
    ("text", "doubted"),
    [
        ("مرحبا بالعالم", True),
        ("मानव परिवार", True),
        ("人類社会", False),
        ("A contract with the word سلام in it", False),
    ],
)
def test_scripts_that_leave_a_pdf_badly_are_reported(monkeypatch, text, doubted):
    monkeypatch.setattr(reading, "read_pages", lambda data: [Page(text, 612, 792, False)])
    assert ["stray spaces" in each.text for each in read_document("a.pdf", pdf("")).notices] == [True] * doubted


def test_a_word_table_stays_between_its_paragraphs():
    data = word("Before", [["Item", "Price"], ["Tea", "4.50"]], "After")
    assert read_document("a.docx", data).text == "Before\nItem\tPrice\nTea\t4.50\nAfter"


def test_word_gives_what_its_reader_would_see():
    box = f"<w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent>"
    body = (
        f"<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr>{run('Pay ')}<w:del><w:r><w:delText>90</w:delText></w:r></w:del>"
        f"<w:ins>{run('30')}</w:ins><w:r><w:instrText>PAGEREF</w:instrText></w:r></w:p>"
        f"<w:sdt><w:sdtContent><w:p>{run('Controlled')}</w:p></w:sdtContent></w:sdt>"
        f"<mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent>"
    )
    data = word_xml(document2=body, footnotes=f"<w:p>{run('A note')}</w:p>", comments=f"<w:p>{run('Hm')}</w:p>")
    assert read_document("a.docx", data).text == "Pay 30\nControlled\nBoxed\nA note"


def test_html_gives_what_its_reader_would_see():
    page = """<html><head><title>Prices</title><style>p {color: red}</style><script>var a = "<p>";</script></head>
        <body><!-- draft --><p>Fish &amp;
        <b>chi</b>ps<br>daily<pre>  two\n    four</pre>
        <table><tr><th>Item<th>Price<tr><td><p>Cod</p></td> <td>9</table><ul><li>one<li>two</ul>"""
    expected = "Prices\nFish & chips\ndaily\n  two\n    four\nItem\tPrice\nCod\t9\none\ntwo"
    assert read_document("a.html", page.encode()).text == expected


@pytest.mark.parametrize(("charset", "text"), [("windows-1252", "„Größe“ 5 €"), ("Shift_JIS", "契約書")])
def test_html_is_read_in_the_encoding_that_it_declares(charset, text):
    page = f'<meta http-equiv=Content-Type content="text/html; charset={charset}"><p>{text}'
    assert read_document("a.htm", page.encode(charset)).text == text
    assert read_document("a.htm", page.encode()).text == text  # saved again by an editor


def test_html_whose_tags_are_never_closed_is_read_to_its_end():
    assert read_document("a.htm", b"<div><font>x" * 5000).text.count("x") == 5000


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.csv", "a.json", "a.py", "Makefile"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_is_the_same_however_it_was_saved(name, encoding):
    assert read_document(name, "Größe,<b>\r\n日本,2\r\n".encode(encoding)).text == "Größe,<b>\n日本,2\n"


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("scan.pdf", pdf("", "", scanned=[0, 1]), "is a scan"),
        ("stamped.pdf", pdf("Scanned by an app", "Page 2", scanned=[0, 1]), "is a scan"),
        ("two-stamps.pdf", pdf(STAMP, STAMP, scanned=[0, 1]), "is a scan"),
        ("scanned.docx", word(6, 6, footer=STAMP), "pages are scans"),
        ("locked.pdf", pdf("Secret", password=True), "encrypted"),
        ("cut.pdf", pdf("Hello")[:90], "damaged"),
        ("empty.pdf", b"", "is empty"),
        ("locked.docx", b"\xd0\xcf\x11\xe0" + bytes(500), "password"),
        ("cut.docx", word("Hello")[:2000], "damaged"),
        ("other.docx", word_xml(styles=""), "not a Word document"),
        ("pictures.docx", word(""), "no text"),
        ("app.html", b"<script>draw()</script>", "no text"),
        ("blank.txt", b" \n", "no text"),
        ("program", b"\x7fELF\x02\x01\x01\0\0\0", "not a text file"),
        ("mail.msg", b"\xd0\xcf\x11\xe0\xa1\xb1\0\0", ".eml"),
        ("sheet.xlsx", b"PK", "CSV"),
        ("old.doc", b"\xd0\xcf\x11\xe0", ".docx"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_gives_no_text_says_why(name, data, cause):
    with pytest.raises(InputError, match=cause):
        read_document(name, data)


def test_files_past_the_limits_are_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(office, "MAX_UNPACKED", 2**20)
    with pytest.raises(InputError, match="unpacks to more than 1 MB"):
        read_document("a.docx", word_xml(document=run("a" * 2**21)))
    with (tmp_path / "huge.txt").open("wb") as huge:
        huge.truncate(reading.MAX_BYTES + 1)
    with pytest.raises(InputError, match="larger than 200 MB"):
        File("huge.txt", tmp_path / "huge.txt").read()
    with pytest.raises(InputError, match="20,000,000 characters"):
        read_document("a.txt", b"a" * (reading.MAX_CHARACTERS + 1))
    monkeypatch.setattr(files, "MAX_FILES", 1)
    (tmp_path / "second.txt").write_text("a")
    with pytest.raises(InputError, match="more than 1 files"):
        find_files([tmp_path])


def test_a_folder_gives_its_documents_and_not_its_clutter(tmp_path):
    for name in ["a/b/x.txt", "a/y.txt", "a/~$y.docx", "a/.git/config", "a/Thumbs.db", "c/y.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("text")
    (tmp_path / "a" / "loop").symlink_to(tmp_path / "a")
    found = find_files([tmp_path / "a", tmp_path / "c" / "y.txt", tmp_path / "c"])
    assert [file.name for file in found] == ["b/x.txt", "y.txt", "y (2).txt"]
    with pytest.raises(InputError, match="no file or folder"):
        find_files([tmp_path / "missing"])


def test_a_closed_folder_and_a_broken_link_are_named_and_stop_nothing(tmp_path, monkeypatch):
    (tmp_path / "closed").mkdir()
    (tmp_path / "gone.pdf").symlink_to(tmp_path / "nowhere")
    (tmp_path / "open.txt").write_text("text")
    listing = Path.iterdir

    def refusing(folder):  # permissions would not stop an administrator
        if folder.name == "closed":
            raise PermissionError
        return listing(folder)

    monkeypatch.setattr(Path, "iterdir", refusing)
    closed, gone, readable = find_files([tmp_path])
    assert (closed.name, gone.name, readable.read()) == ("closed", "gone.pdf", b"text")
    for file in (closed, gone):
        with pytest.raises(InputError, match="cannot be opened"):
            file.read()


def test_a_name_may_begin_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~draft.txt").write_text("text")
    assert [file.name for file in find_files(["~draft.txt"])] == ["~draft.txt"]


def test_uploads_are_kept_once_and_within_a_limit(monkeypatch):
    monkeypatch.setattr(files, "MAX_UPLOADED", 6)
    first, second = File("a.txt", b"one"), File("b.txt", b"two")
    assert files.with_uploads([first], [first, File("in/.DS_Store", b"junk"), second]) == [first, second]
    with pytest.raises(InputError, match="Uploads may come to"):
        files.with_uploads([first, second], [File("c.txt", b"3")])


@pytest.mark.parametrize("name", ["a.pdf", "a.docx", "a.html", "a.txt", "a.eml"])
def test_a_mangled_file_gives_text_or_an_input_error(name):
    page = b"<!doctype html><table><tr><td>a &amp; &#x41;<![CDATA[b]]><![if x]><pre>c</pre><script>d</script>"
    clean = {"a.pdf": pdf("Hello", "World"), "a.docx": word_xml(document=f"<w:p>{run('Hello')}</w:p>")}.get(name, page)
    if name == "a.eml":
        (message := mail()).add_alternative("<p>Hello", subtype="html")
        message.set_boundary("edge")
        clean = message.as_bytes()
    chance = random.Random(6)
    for _ in range(400):
        data = bytearray(clean)
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(data))
            data[at : at + chance.choice([0, 1, 1, 1, 9])] = [chance.randrange(chance.choice([16, 128, 256]))]
        with contextlib.suppress(InputError):
            assert read_document(name, bytes(data)).text.strip()


FOOTER = "This copy was made for the recipient named in the order, who may not pass it on to others, page {} of 9"


def notes(document):
    return " ".join(map(str, document.notices))


@pytest.mark.parametrize(("pages", "blank_lines"), [(3, 20), (1, 0)], ids=["repeated", "in the margin"])
def test_a_long_footer_does_not_make_a_scan_readable(pages, blank_lines):
    texts = ["\n" * blank_lines + "\n".join([FOOTER.format(page)] * 3) for page in range(pages)]
    with pytest.raises(InputError, match="is a scan"):
        read_document("a.pdf", pdf(*texts, scanned=range(pages)))
    assert not read_document("a.pdf", pdf(*texts)).notices


def test_figures_on_a_letterhead_are_no_scan():
    pages = ["\n".join(f"Paid {page}{row}.03.2026 {row * 731}.50 EUR" for row in range(30)) for page in range(3)]
    assert not read_document("a.pdf", pdf(*pages, scanned=range(3))).notices


def test_files_that_are_merged_into_a_word_file_are_read_in_place_or_named():
    chunks = "".join(f'<w:altChunk xmlns:r="urn:r" r:id="{name}"/>' for name in "abcde")
    saved = BytesIO(word_xml(document=f"<w:p>{run('Before')}</w:p>{chunks}<w:p>{run('After')}</w:p>"))
    mht = b"MIME-Version: 1.0\nContent-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n<p>Caf=C3=A9"
    parts = {"a.dat": b"<html><p>Terms &amp; fees", "b.mht": mht, "c.docx": word("Annex"), "d.rtf": b"{\\rtf1 Lost}"}
    with ZipFile(saved, "a") as archive:
        links = "".join(f'<Relationship Id="{name[0]}" Target="/word/{name}"/>' for name in parts)
        archive.writestr("word/_rels/document.xml.rels", f"<Relationships>{links}</Relationships>")
        for name, data in {**parts, "charts/chart1.xml": b""}.items():
            archive.writestr(f"word/{name}", data)
    document = read_document("a.docx", saved.getvalue())
    assert document.text == "Before\nTerms & fees\nCafé\nAnnex\n\nAfter"
    assert all(words in notes(document) for words in ("d.rtf", "is missing", "1 chart"))


def mail(charset="utf-8", body="Grüße, the parcel is crushed."):
    message = EmailMessage()
    message["From"], message["Subject"], message["Received"] = "ana@example.com", "Größe", "from a relay"
    message.set_content(body, charset=charset, cte="base64")
    return message


@pytest.mark.parametrize("name", ["a.eml", "a.txt"])
def test_an_e_mail_is_its_words_and_its_readable_attachments(name):
    message = mail("latin-1")
    message.add_alternative("<p>Grüße, the parcel is <b>crushed</b>.", subtype="html")
    message.add_attachment(bytes(50_000), "image", "jpeg", filename="parcel.jpg")
    message.add_attachment(pdf("Order 41"), "application", "pdf", filename="order.pdf")
    message.add_attachment(mail(body="Sent on."))
    document, head = read_document(name, message.as_bytes()), "From: ana@example.com\nSubject: Größe"
    assert document.text == f"{head}\n\nGrüße, the parcel is crushed.\n\norder.pdf\nOrder 41\n\n{head}\n\nSent on."
    assert "parcel.jpg, which is inside it, is not priced" in notes(document) and "order.pdf" in notes(document)


@pytest.mark.parametrize(("charset", "body"), [("iso-2022-jp", "契約書"), ("koi8-r", "Привет"), ("gb2312", "合同")])
def test_an_e_mail_is_read_in_the_encoding_that_it_declares(charset, body):
    assert read_document("a.eml", mail(charset, body).as_bytes()).text.endswith(body)


def test_a_code_page_that_was_guessed_is_named():
    assert "not Unicode" in notes(read_document("a.txt", "Die Größe der Wohnung beträgt 80 m².".encode("cp1252")))


def test_slides_give_their_text_tables_and_notes_and_name_their_pictures():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "Plan", "Speak slowly"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    table = slide.shapes.add_table(1, 2, 0, 0, 9, 9).table
    table.cell(0, 0).text, table.cell(0, 1).text = "Tea", "4.50"
    Image.new("L", (8, 8)).save(picture := BytesIO(), "PNG")
    slide.shapes.add_picture(picture, 0, 0)
    deck.save(saved := BytesIO())
    document = read_document("a.pptx", saved.getvalue())
    assert (document.text, notes(document)) == (
        "Plan\nGrouped\nTea\t4.50\nSpeak slowly",
        "Not read, so not priced: 1 picture.",
    )


def test_a_workbook_gives_its_visible_sheets_and_one_too_large_is_refused():
    def saved(stray=None):
        book = xlsxwriter.Workbook(file := BytesIO())
        sheet, hidden = book.add_worksheet("Prices"), book.add_worksheet("Old")
        sheet.write_row("A1", ["Tea", 4.5, 12])
        sheet.write(stray or "A3", "Total")
        hidden.write("A1", "Secret")
        hidden.hide()
        book.close()
        return file.getvalue()

    document = read_document("a.xlsx", saved())
    assert document.text == "Prices\nTea\t4.5\t12\nTotal" and "hidden sheet Old" in notes(document)
    with pytest.raises(InputError, match="out to XFD1048576"):
        read_document("a.xlsx", saved("XFD1048576"))

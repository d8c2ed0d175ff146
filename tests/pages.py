"""Helpers that extract text, charts and tables from an HTML report without a browser."""

import csv
import io
import json

import lxml.html


def _tree(path):
    return lxml.html.parse(path, lxml.html.HTMLParser(huge_tree=True)).getroot()


def text_of(path):
    return " ".join(" ".join(_tree(path).xpath("//body//text()[not(parent::script)]")).split())


def charts_of(path):
    return [json.loads(text) for text in _tree(path).xpath("//figure/script/text()")]


def commands_of(path):
    return _tree(path).xpath("//span[@class='code'][starts-with(., 'aerobrake ')]/text()")


def tables_of(path):
    """The rows of each table's CSV file, by title. If two tables share a title, the first wins."""
    buttons = reversed(_tree(path).xpath("//button[@data-csv]"))
    return {
        button.getnext().text: list(csv.DictReader(io.StringIO(button.get("data-csv"))))
        for button in buttons
    }


def tiles_of(path):
    tiles = _tree(path).xpath("//div[@class='tiles']/div")
    return {tile[0].text: float(tile[1].text.replace(",", "")) for tile in tiles}


def notes_of(path):
    """Each note's style and text."""
    notes = _tree(path).xpath("//*[starts-with(@class, 'note')]")
    return [(note.get("class").removeprefix("note").strip(), note.text_content()) for note in notes]

"""What a written page holds, read with no browser."""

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

"""The attributes of a label config's elements."""

import re
from xml.etree.ElementTree import Element

VARIABLE = re.compile(r"\$([\w.\[\]]*[\w\]])")


def attribute(element: Element, name: str) -> str:
    """Label Studio ignores the case of attribute names."""
    return next((v for key, v in element.attrib.items() if key.lower() == name.lower()), "")


def flag(element: Element, name: str) -> bool:
    return attribute(element, name).lower() == "true"

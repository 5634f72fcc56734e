"""From words and their boxes, in a text layer or from OCR, to sections in reading order."""

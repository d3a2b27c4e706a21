"""Reads tables as people save them: a file and a choice of columns go in, and an array comes out.

What is set aside is reported, and what is doubtful is refused. Start at `reading.py`, which takes these steps:

1. `containers.py` opens the file, and `text.py` cleans its text.
2. `numbers_layout.py` or `records_layout.py` finds the table's layout from the first lines.
3. `picks.py` says which columns the user asked for.
4. `text_table.py` reads those columns as numbers, or `labels.py` reads one as class labels.

A Parquet file states its layout, so `parquet.py` needs neither of the first two steps.
"""

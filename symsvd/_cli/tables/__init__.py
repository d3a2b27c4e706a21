"""Tables as people save them: a file and a choice of columns go in, and an array comes out. Start at `reading.py`.

What is set aside is reported, and what is doubtful is refused.
"""

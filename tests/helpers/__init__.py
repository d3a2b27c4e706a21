"""What several folders of tests share: derivations, random problems and formulas, and independent reference answers.

Read `derivations.py` first.
"""

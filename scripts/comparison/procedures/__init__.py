"""What is done to a server, once, to take a reading. scenarios.py says which figures are judged.

Procedures on one data set run in the order of their rows. Each leaves the data as it found it,
unless it is the last, and none depends on an earlier one.
"""

"""Runs a table of groups under partwise, follows its advice, and scores the outcome."""

"""The report of a run or a study: its figures, words, tables, plots and page."""

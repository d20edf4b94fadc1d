"""`parse-gym bench`: agents on the ladder of levels, with stored runs, one table and one plot."""

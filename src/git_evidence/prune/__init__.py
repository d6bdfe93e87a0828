"""`prune`: drops old artifacts and the records that nothing needs."""

"""Runs a checked graph.

resolver    a node and what is known of its inputs  ->  its key, and the cache's entry if there is one
scheduler   which nodes are ready, what must run, and when the budgets allow it
layout      a keyed node  ->  an `Attempt`: plain data that says what to lay out, run and collect
execute     where attempts are carried out; it knows no graph and no database
records     what an attempt made  ->  provenance, then the cache
results     the pipeline's outputs, under names that people can find
"""

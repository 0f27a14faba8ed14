import json

import ligase as lg

VOLATILE = "requestId trace_id Correlation-Id timestamp generatedAt served_at RETRIEVED_AT took elapsed queryTime"


def test_a_graph_loses_all_ten_volatile_fields_at_its_top_level_and_none_below(write):
    def hashed(top, below):
        content = {"nodes": [{"id": "a", **below}], "edges": [], **top}
        return lg.hash(write(json.dumps(content).encode()), lg.KnowledgeGraph)

    fields = dict.fromkeys(VOLATILE.split(), 1)
    plain, stamped = hashed({}, {}), hashed(fields, {})
    assert stamped.canonical == plain.canonical
    assert sorted(note.value for note in stamped.notes) == sorted(fields)
    assert plain.canonical not in {hashed({}, {name: 1}).canonical for name in fields}

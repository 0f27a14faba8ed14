from html.parser import HTMLParser
from itertools import combinations

from ligase.graph.drawing import Arrow, Box, Drawing
from ligase.writeup import diagram, timeline

HOSTILE = "<img src=x onerror=alert(1)>'\"&"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_the_page_has_everything_loads_nothing_and_keeps_users_text_as_text(project):
    project.cohort().reads(**{HOSTILE: "TTTT"})
    project.edit("pipeline.py", "gather(parts)])", f"gather(parts)], claims=[lg.Claim({HOSTILE!r}, 'gather')])")
    project.edit("pipeline.py", "@lg.step\n", f"@lg.step(cite={HOSTILE!r})\n")
    methods = project.load(tail=HOSTILE).methods()
    page = Page(methods.html())
    assert "svg" in page.tags and not page.tags & {"img", "script", "link"}
    assert all(name != "src" and (name != "href" or value.startswith("#")) for name, value in page.attributes)
    assert f'"{HOSTILE}" rests on gather' in page.text and f"tail = {HOSTILE}" in page.text
    for (command,) in project.sql("select command from produced"):
        assert command in page.text
    assert all(step.canonical[:12] in page.text for step in methods.report.steps)


def test_the_timeline_cuts_out_the_time_between_runs(project):
    project.cohort().run(1)
    project.sql("update produced set started = '2020-01-01T00:00:00Z', seconds = 10 where step = 'bases'")
    drawn = timeline.lay_out(project.load().methods().account.by_step)
    assert len(drawn.cuts) == 1 and 10 <= drawn.seconds < 70
    assert [track.lanes for track in drawn.tracks] == [3, 1, 1]
    assert all(0 <= bar.x <= timeline.WIDTH - bar.width for track in drawn.tracks for bar in track.bars)


def test_boxes_never_overlap_even_where_steps_feed_each_other():
    boxes = [Box(name, "input" if name in "ij" else "step", name * 9, 1) for name in "ijabcd"]
    arrows = [Arrow(source, target, "x") for source, target in ["ia", "ab", "ba", "bb", "bc", "ic", "jc", "ad"]]
    drawn = diagram.lay_out(Drawing(boxes, arrows))
    assert len(drawn.arrows) == 7
    for a, b in combinations(drawn.boxes, 2):
        assert a.y != b.y or abs(a.x - b.x) > (a.width + b.width) / 2
    assert all(box.width / 2 <= box.x <= drawn.width - box.width / 2 for box in drawn.boxes)

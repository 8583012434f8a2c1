import re

from actiond.worker.capacity import Capacity


def test_a_slower_processor_carries_fewer_cameras():
    assert [Capacity(frame_s, cores=2).cameras for frame_s in (0.02, 0.07)] == [16, 4]


def test_the_log_says_how_many_cameras_this_machine_can_carry(server):
    assert int(re.search(r"enough for about (\d+) busy", server.log.read_text())[1]) > 0

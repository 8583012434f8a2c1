import re

from actiond.worker.capacity import Capacity


def test_a_slower_processor_carries_fewer_cameras():
    assert [Capacity(frame_s, cores=2).cameras(4) for frame_s in (0.02, 0.07)] == [16, 4]


def test_the_log_says_how_many_cameras_this_machine_can_carry(server):
    on_watch, on_vtn = re.search(
        r"about (\d+) busy 640x360 cameras on watch, or (\d+)", server.log.read_text()
    ).groups()
    assert int(on_watch) > int(on_vtn) > 0

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from actiond.models.training.splits import split_by_group


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["", *"uvwxyz"]))), st.floats(0, 0.9), st.integers(0, 9)
)
def test_groups_stay_whole_and_every_label_is_trained_on(rows, share, seed):
    labels, groups = [label for label, _ in rows], [group for _, group in rows]
    training, validation = split_by_group(labels, groups, share=share, seed=seed)
    assert sorted(training + validation) == list(range(len(rows)))
    assert {groups[i] for i in training} & {groups[i] for i in validation} <= {""}
    assert {labels[i] for i in training} == set(labels)


def test_each_label_gives_its_share():
    labels = ["wave"] * 40 + ["clap"] * 20
    groups = [f"person {number // 2}" for number in range(60)]
    _, validation = split_by_group(labels, groups, share=0.2, seed=0)
    assert Counter(labels[i] for i in validation) == {"wave": 8, "clap": 4}
    assert split_by_group(labels, groups, share=0, seed=0)[1] == []

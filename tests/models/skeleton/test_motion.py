import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from actiond.models.skeleton.design import skeleton_graphs
from actiond.models.skeleton.layouts import BODY_13, COCO_17, KINECT_20, as_coco
from actiond.models.skeleton.motion import JointMotion, mirrored, network_inputs
from harness.figures import figure, jumping_jacks

JACKS = np.array([jumping_jacks()])
LAYOUTS = pytest.mark.parametrize("layout", [BODY_13, COCO_17, KINECT_20], ids=lambda layout: str(len(layout.joints)))


@given(st.floats(0.05, 500), st.floats(-5, 5), st.floats(-5, 5))
def test_inputs_depend_on_neither_size_nor_place(zoom, across, down):
    moved = (JACKS + np.array([across, down, 0])) * [zoom, zoom, 1]
    assert network_inputs(moved, COCO_17) == pytest.approx(network_inputs(JACKS, COCO_17), abs=1e-3)


@given(st.sets(st.integers(0, 16)), st.floats(-1e4, 1e4))
def test_inputs_ignore_where_a_hidden_joint_is(hidden, placeholder):
    one, other = JACKS.copy(), JACKS.copy()
    one[:, :, list(hidden)], other[:, :, list(hidden)] = 0, [placeholder, 1, 0]
    assert np.isfinite(network_inputs(one, COCO_17)).all()
    assert np.array_equal(network_inputs(one, COCO_17), network_inputs(other, COCO_17))


def test_resampling_goes_by_time_across_a_gap():
    motion = JointMotion(np.array([0, 1, 4.0]), np.array([figure(0.1), figure(0.2), figure(0.5)]))
    assert motion.evenly(5)[:, 0, 0] == pytest.approx([0.1, 0.2, 0.3, 0.4, 0.5])


def test_resampling_never_blends_a_joint_with_a_placeholder():
    motion = JointMotion(np.array([0, 1.0]), np.array([figure(0.5), np.zeros((17, 3))]))
    assert set(motion.evenly(8)[:, 0, 0]) == {0.5, 0}


def test_a_symmetric_figure_is_its_own_mirror_image():
    assert mirrored(figure(0), COCO_17) == pytest.approx(figure(0))


def test_blazepose_joints_are_picked_in_coco_order():
    assert as_coco(np.arange(33)).tolist() == [0, 2, 5, 7, 8, *range(11, 17), *range(23, 29)]


@LAYOUTS
def test_a_layout_is_a_tree_that_mirrors_onto_itself(layout):
    count = len(layout.joints)
    assert layout.adjacency.sum() == 2 * (count - 1)
    assert np.linalg.matrix_power(layout.adjacency + np.eye(count), count).all()
    assert np.array_equal(layout.adjacency[np.ix_(layout.mirror, layout.mirror)], layout.adjacency)


@LAYOUTS
@pytest.mark.parametrize("order", [2, 3, 4])
def test_higher_orders_are_chebyshev_polynomials_of_the_matrix(layout, order):
    graphs = skeleton_graphs(layout)
    values, vectors = np.linalg.eigh(graphs["L"])
    expected = vectors * np.cos(order * np.arccos(values.clip(-1, 1))) @ vectors.T
    assert graphs[f"L{order}"] == pytest.approx(expected, abs=1e-6)
    assert graphs["L4n"].sum(axis=1) == pytest.approx(1)

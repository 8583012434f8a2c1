/** Show in a `.state` badge how a stream is doing. */
export function showState(badge, state, lagMs) {
  badge.dataset.state = state;
  badge.textContent = lagMs == null ? state : `${state} · ${lagMs} ms`;
}

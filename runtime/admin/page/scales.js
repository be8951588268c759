// Maps values to pixels, and chooses round values to mark on an axis.

const SECOND_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];

// A value beyond the domain is drawn at its edge.
function linearScale([low, high], [from, to]) {
  return (value) => Math.round(10 * (from + (to - from) * Math.min(1, Math.max(0, (value - low) / (high - low))))) / 10;
}

// From 0 to `highest` or just past it, in at most about `most` steps of 1, 2 or 5 times a power of ten.
function roundTicks(highest, most, smallestStep) {
  const rough = Math.max(highest / most, smallestStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((each) => each >= rough);
  return Array.from({ length: Math.ceil(highest / step) + 1 }, (_, index) => index * step);
}

function timeTicks([first, last], most) {
  const step = 1000 * (SECOND_STEPS.find((each) => 1000 * each * most >= last - first) ?? SECOND_STEPS.at(-1));
  const start = Math.ceil(first / step) * step;
  const length = Math.min(most + 1, Math.floor((last - start) / step) + 1);
  return Array.from({ length }, (_, index) => start + index * step);
}

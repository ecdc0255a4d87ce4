// Loops are kept apart by calls through an array, which V8 does not inline.
function leafWork() {
  let sum = 0;
  for (let i = 0; i < 1e6; i++) sum = (sum * 31 + i) | 0;
  return sum;
}
function outerWork() {
  return [1, 2].map(leafWork);
}
for (const start = process.cpuUsage(); process.cpuUsage(start).user < 4e5; ) outerWork();

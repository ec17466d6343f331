// Where the map's tags, topics and keywords go, worked out from the questions that this user sees.
"use strict";
window.taggerMapLayout = (() => {
  const NEAR = 0.06;
  const CANDIDATES = 60;
  const WORDS_PER_GROUP = 6;
  const GOLDEN_ANGLE = 137.508;

  // The middle of the densest spot. A plain mean may fall in the gap between two clumps.
  function heart(points) {
    const step = Math.ceil(points.length / CANDIDATES);
    const clump = points
      .filter((_, index) => index % step === 0)
      .map((centre) => points.filter((point) => Math.hypot(point.x - centre.x, point.y - centre.y) < NEAR))
      .reduce((best, near) => (near.length > best.length ? near : best));
    const mean = (axis) => clump.reduce((sum, point) => sum + point[axis], 0) / clump.length;
    return { x: mean("x"), y: mean("y") };
  }

  function byKeyword(points) {
    const found = new Map();
    for (const point of points) {
      for (const word of point.keywords) {
        if (!found.has(word)) found.set(word, []);
        found.get(word).push(point);
      }
    }
    return found;
  }

  // A group's own keywords first, then those that its questions link to more than others do.
  function wordsOf(group, everywhere) {
    const linked = byKeyword(group.points);
    const weight = (word) => linked.get(word).length ** 2 / everywhere.get(word).length;
    const typical = [...linked.keys()].filter((word) => linked.get(word).length > 1).sort((a, b) => weight(b) - weight(a));
    return [...new Set([...group.keywords, ...typical])].slice(0, WORDS_PER_GROUP).map((text) => {
      const holders = linked.get(text) ?? group.points.filter((point) => point.text.includes(text.toLowerCase()));
      return { text, group, ...heart(holders.length ? holders : group.points) };
    });
  }

  // Largest first.
  function groupsOf(data, kind, everywhere) {
    const groups = data[kind].map((group) => ({ ...group, text: group.name, points: [] }));
    for (const point of data.points) {
      point[kind] = point[kind].map((index) => groups[index]);
      point[kind].forEach((group) => group.points.push(point));
    }
    const used = groups.filter((group) => group.points.length).sort((a, b) => b.points.length - a.points.length);
    used.forEach((group, rank) => {
      group.colour = `hsl(${(210 + rank * GOLDEN_ANGLE) % 360} ${[70, 55, 80][rank % 3]}% ${[50, 42, 58][rank % 3]}%)`;
      Object.assign(group, heart(group.points));
      group.words = wordsOf(group, everywhere);
    });
    // A question takes the colour of its rarest tag, which says the most about it.
    for (const point of data.points) point[kind].sort((a, b) => a.points.length - b.points.length);
    return used;
  }

  return (data) => {
    for (const point of data.points) point.text = [point.title, ...point.keywords].join("\n").toLowerCase();
    const linked = byKeyword(data.points);
    return {
      points: data.points,
      tags: groupsOf(data, "tags", linked),
      topics: groupsOf(data, "topics", linked),
      placeOf: (word) => heart(linked.get(word)),
    };
  };
})();

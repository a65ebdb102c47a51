// Paints a plot's marks into its frame. A mark is a dot if it has one point, and otherwise a line:
//   points   [x, y] along the axes; among parallel axes, a place on each, or undefined
//   trial    it follows the selection, takes that trial's colour, and opens it
//   text     a function that gives its tooltip
//   name     a label for its end
//   color, width (of a dot, its radius), layer, stepped, dashed, bar ([low, high] along y)
/* global best, color, extent, isPicked, ranked, selection, shade, shareAt, sideOf,
   stretchesOf */
/* exported ABSENT_DROP, paintMarks */

// Where the line of a trial without that parameter passes, below a parallel axis.
const ABSENT_DROP = 16;

// The pixel for a share of an axis. Beyond the axis, it stops at `reach`.
function pixelAt(area, axis, isAcross, share, reach = 0) {
  const held = Math.max(-reach, Math.min(1 + reach, axis.reverse ? 1 - share : share));
  return isAcross ? area.left + held * area.width : area.bottom - held * area.height;
}

function slotMiddle(area, index, count) {
  return area.left + (index + 0.5) * area.width / count;
}

// A dot that lies beyond an axis stays at its end, but a line leaves the frame.
function pixelsOf(mark, {x, y, axes}, area) {
  if (axes) {
    return mark.points.map((place, index) => [slotMiddle(area, index, axes.length),
      place === undefined ? area.bottom + ABSENT_DROP
        : pixelAt(area, axes[index], false, shareAt(axes[index], place))]);
  }
  const reach = mark.points.length > 1 ? 50 : 0;
  const pixels = mark.points.map(([across, up]) => [
    pixelAt(area, x, true, shareAt(x, across), reach),
    pixelAt(area, y, false, shareAt(y, up), reach)]);
  return !mark.stepped ? pixels : pixels.flatMap((pixel, index) =>
    index === 0 ? [pixel] : [[pixel[0], pixels[index - 1][1]], pixel]);
}

// Higher layers lie on top: 0 is outside the selection, and from 3 on a mark stands out.
function lookOf(mark, drawing) {
  const {trial} = mark;
  if (!trial) return {color: mark.color, layer: mark.layer ?? 2};
  if (!selection.trials.has(trial)) return {color: color.faint, layer: 0};
  if (mark.color) return {color: mark.color, layer: mark.layer ?? 1};
  if (trial === best) return {color: color.best, layer: 4};
  if (selection.colors.has(trial) && (drawing.namesTop || isPicked(trial))) {
    return {color: selection.colors.get(trial), layer: 3};
  }
  if (trial.front) return {color: color.best, layer: 2};
  const standing = ranked.length > 0 ? trial.standing ?? 0 : 1;
  // Even the worst of a selection must stand out from what is outside it.
  const weight = selection.isSet ? 0.65 + 0.35 * standing : standing;
  return {color: shade(drawing.namesTop ? 0.7 * weight : weight), layer: 1};
}

function strokeThrough(ctx, pixels) {
  ctx.beginPath();
  for (const [x, y] of pixels) ctx.lineTo(x, y);
  ctx.stroke();
}

// It is hollow if its trial breaks an outcome constraint, and an arrow if it is beyond an axis.
function paintDot(ctx, {mark, pixels: [[x, y]]}, radius, drawing, area) {
  if (mark.bar) {
    const [low, high] = mark.bar.map((end) =>
      pixelAt(area, drawing.y, false, shareAt(drawing.y, end)));
    const bar = [[x - 3, low], [x + 3, low], [x, low], [x, high], [x - 3, high], [x + 3, high]];
    if (low - high > 2 * radius) strokeThrough(ctx, bar);
  }
  const [across, up] = mark.points[0];
  const dx = sideOf(drawing.x, across);
  const dy = -sideOf(drawing.y, up);
  if (radius < 2 && !dx && !dy && !mark.trial?.breaks) {
    ctx.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
    return;
  }
  ctx.beginPath();
  if (dx || dy) {
    ctx.lineTo(x + 5 * dx, y + 5 * dy);
    ctx.lineTo(x - 3 * dx + 4 * dy, y - 3 * dy + 4 * dx);
    ctx.lineTo(x - 3 * dx - 4 * dy, y - 3 * dy - 4 * dx);
    ctx.closePath();
  } else {
    ctx.arc(x, y, radius, 0, 2 * Math.PI);
  }
  if (mark.trial?.breaks) ctx.stroke();
  else ctx.fill();
}

function paintLayer(ctx, placed, layer, drawing, area) {
  const isCrowded = drawing.marks.length > 500;
  const radius = layer >= 3 ? layer + 1.5 : isCrowded ? 1.6 : 3.4;
  const lineAlpha = [0.3, drawing.marks.length > 100 ? 0.5 : 0.75][layer] ?? 1;
  const [dots, lines] = [true, false].map((wantsDots) =>
    placed.filter(({pixels}) => (pixels.length === 1) === wantsDots));
  ctx.save();
  if (!drawing.axes) {
    ctx.beginPath();
    ctx.rect(area.left - 2, area.top - 2, area.width + 4, area.height + 4);
    ctx.clip();
  }
  for (const {mark, pixels, look} of lines) {
    ctx.strokeStyle = look.color;
    ctx.globalAlpha = mark.width && layer > 0 ? 1 : lineAlpha;
    ctx.lineWidth = mark.width ?? [1, 1, 1.5, 2, 2.75][layer];
    ctx.setLineDash(mark.dashed ? [5, 4] : []);
    strokeThrough(ctx, pixels);
  }
  ctx.restore();
  ctx.globalAlpha = [0.3, 0.85][layer] ?? 1;
  ctx.lineWidth = 1.25;
  let lastColor;
  for (const dot of dots) {
    // Setting a colour costs more than painting a dot.
    if (dot.look.color !== lastColor) lastColor = ctx.fillStyle = ctx.strokeStyle = dot.look.color;
    paintDot(ctx, dot, dot.mark.width ?? radius, drawing, area);
  }
  ctx.globalAlpha = 1;
}

// Writes a name just past the end of its mark, clear of the `taken` boxes, and returns whether it
// had room there. A line from there to the margin would look like more of the mark.
function paintNameAtEnd(ctx, {text, color: tone, end: [x, y]}, area, taken) {
  const width = ctx.measureText(text).width;
  const top = Math.max(area.top, Math.min(area.bottom - 13, y - 15));
  let left = x + 4;
  for (const box of taken.sort((a, b) => a.left - b.left)) {
    if (Math.abs(box.top - top) < 13 && left < box.right && box.left < left + width + 5) {
      left = box.right;
    }
  }
  if (left + width > area.right) return false;
  taken.push({left, right: left + width + 5, top});
  ctx.save();
  Object.assign(ctx, {fillStyle: tone, strokeStyle: color.card, lineWidth: 3});
  ctx.beginPath();
  ctx.arc(x, y, 3.5, 0, 2 * Math.PI);
  ctx.fill();
  ctx.strokeText(text, left, top + 6.5);
  ctx.fillText(text, left, top + 6.5);
  ctx.restore();
  return true;
}

// Names of marks that reach the right margin stand in it, pushed apart, each with a thin line.
function paintNames(ctx, placed, area) {
  const HEIGHT = 13;
  const taken = [];
  ctx.font = `600 11px ${getComputedStyle(document.body).fontFamily}`;
  ctx.textBaseline = "middle";
  ctx.textAlign = "left";
  const names = placed.filter(({mark}) => mark.name)
    .sort((a, b) => b.look.layer - a.look.layer).slice(0, Math.floor(area.height / HEIGHT))
    .map(({mark, pixels, look}) => {
      const [x, y] = pixels[pixels.length - 1];
      const end = [x, Math.max(area.top, Math.min(area.bottom, y))];
      return {text: mark.name, color: look.color, end, y: end[1]};
    }).filter((name) => name.end[0] > area.right - area.width / 25 ||
      !paintNameAtEnd(ctx, name, area, taken)).sort((a, b) => a.y - b.y);
  names.reduce((free, name) => (name.y = Math.max(name.y, free)) + HEIGHT, area.top);
  names.reduceRight((free, name) => (name.y = Math.min(name.y, free)) - HEIGHT, area.bottom);
  ctx.lineWidth = 1;
  ctx.setLineDash([1, 2]);
  for (const name of names) {
    ctx.fillStyle = ctx.strokeStyle = name.color;
    strokeThrough(ctx, [name.end, [area.right, name.end[1]], [area.right + 10, name.y]]);
    ctx.fillText(name.text, area.right + 12, name.y);
  }
  ctx.setLineDash([]);
}

function paintRanges(ctx, {x, y, axes}, area) {
  const pixels = (axis, isAcross) => stretchesOf(axis).map((shares) =>
    extent(shares.map((share) => pixelAt(area, axis, isAcross, share))));
  ctx.fillStyle = color.accent;
  ctx.strokeStyle = color.soft;
  ctx.lineWidth = 1;
  axes?.forEach((axis, index) => {
    const middle = slotMiddle(area, index, axes.length);
    ctx.globalAlpha = 1;
    strokeThrough(ctx, [[middle, area.top], [middle, area.bottom]]);
    ctx.globalAlpha = 0.4;
    for (const [top, bottom] of pixels(axis, false)) {
      ctx.fillRect(middle - 5, top, 10, bottom - top);
    }
  });
  if (!axes) {
    const [[across], [up]] = [pixels(x, true), pixels(y, false)];
    const [left, right] = across ?? [area.left, area.right];
    const [top, bottom] = up ?? [area.top, area.bottom];
    ctx.globalAlpha = 0.1;
    if (across || up) ctx.fillRect(left, top, right - left, bottom - top);
  }
  ctx.globalAlpha = 1;
}

// Returns each mark with its pixels and its look. `known` keeps the pixels for this frame.
function paintMarks({ctx, chartArea: area}, drawing, known) {
  const placed = drawing.marks.map((mark) => {
    if (!known.has(mark)) known.set(mark, pixelsOf(mark, drawing, area));
    return {mark, pixels: known.get(mark), look: lookOf(mark, drawing)};
  });
  ctx.save();
  ctx.lineJoin = "round";
  for (let layer = 0; layer <= 4; ++layer) {
    paintLayer(ctx, placed.filter(({look}) => look.layer === layer), layer, drawing, area);
  }
  paintRanges(ctx, drawing, area);
  paintNames(ctx, placed, area);
  ctx.restore();
  return placed;
}

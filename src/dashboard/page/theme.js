// The colours of page.css, for what is drawn on a canvas.
/* exported color, paletteColor, readTheme, shade */

const color = {};

function readTheme() {
  const style = getComputedStyle(document.documentElement);
  const read = (name) => style.getPropertyValue(`--${name}`).trim();
  for (const name of ["card", "line", "ink", "soft", "faint", "accent", "best", "bad"]) {
    color[name] = read(name);
  }
  color.palette = read("palette").split(/\s+/);
  const channel = (hex, at) => parseInt(hex.slice(at, at + 2), 16);
  color.shades = Array.from({length: 17}, (unused, step) => {
    const weight = (step / 16) ** 2;
    return `rgb(${[1, 3, 5].map((at) => Math.round(
      channel(color.faint, at) * (1 - weight) + channel(color.accent, at) * weight))})`;
  });
}

// From grey at a standing of 0 to the accent at 1.
function shade(standing) {
  return color.shades[Math.round(standing * (color.shades.length - 1))];
}

function paletteColor(index) {
  return color.palette[index % color.palette.length];
}

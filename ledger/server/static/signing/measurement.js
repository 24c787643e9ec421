// The server says what a typed measurement means. Before that is signed, it is held against what
// was typed, and shown. This is no second parser: it can only say that a reading is wrong.

const SCALES = [1, 1e3, 1e6, 1e9]; // a time is signed in nanoseconds

export function isFaithful(typed, measured) {
  if (typed === undefined || !measured) return typed === undefined && !measured;
  const scale = measured.value / parseFloat(typed);
  const allowed = measured.unit === "ns" ? SCALES : [1];
  if (!allowed.some((each) => Math.abs(scale / each - 1) < 1e-12)) return false;
  // Any other unit is spelled with letters that were typed, in their order: `GB/s` is `gb_s`.
  const letters = [...measured.unit.replace(/[^a-z0-9]/g, "")].join(".*");
  const spelling = typed.toLowerCase().replace(/[µμ]/g, "u").replace("%", "percent");
  return measured.unit === "ns" || new RegExp(letters).test(spelling);
}

export function inWords({ value, unit }) {
  return `${value.toLocaleString("en", { maximumSignificantDigits: 17 })} ${unit}`;
}

// Numbers, times and names, as a person reads them.

/** @param {string} name Such as `request_changes`. */
export function words(name) {
  return name.charAt(0).toUpperCase() + name.slice(1).replace(/[_-]/g, " ");
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} ms */
export function span(ms) {
  if (ms < 1000) return `${ms} ms`;
  if (ms < 59_500) return `${Number((ms / 1000).toFixed(ms < 10_000 ? 1 : 0))} s`;
  if (ms < 7_200_000) return `${Number((ms / 60_000).toFixed(ms < 600_000 ? 1 : 0))} min`;
  return `${Math.round(ms / 3_600_000)} h`;
}

/** @param {number} microdollars */
export function dollars(microdollars) {
  const digits = microdollars > 0 && microdollars < 100_000 ? 4 : 2;
  return (microdollars / 1e6).toLocaleString("en", {
    style: "currency",
    currency: "USD",
    minimumFractionDigits: digits,
  });
}

/**
 * An unpriced call is never shown as free.
 * @param {Tally} tally
 */
export function cost({ calls, unpriced_calls, microdollars }) {
  if (unpriced_calls === 0) return dollars(microdollars);
  return unpriced_calls === calls ? "Unpriced" : `≥ ${dollars(microdollars)}`;
}

/**
 * Always in UTC, as budgets, bills and the terminal are.
 * @param {number} time
 */
export function moment(time) {
  return `${day(time)}, ${new Date(time).toISOString().slice(11, 16)} UTC`;
}

/** @param {Act} act */
export function actor({ who, self_approved, given_in }) {
  return `${who}${self_approved ? " (self-approved)" : ""}${given_in ? ` in ${given_in}` : ""}`;
}

/** @param {Act} act Its time is stored as `2027-01-31 09:30:00 UTC`. */
export function momentOf({ when }) {
  return moment(Date.parse(when.replace(" ", "T").replace(" UTC", "Z")));
}

/** @param {number} time */
export function day(time) {
  return new Date(time).toLocaleDateString([], { month: "short", day: "numeric", timeZone: "UTC" });
}

/** @param {{repository: string, subject: string}} change */
export function title({ repository, subject }) {
  return subject.startsWith("#") ? repository + subject : `${repository} · ${subject}`;
}

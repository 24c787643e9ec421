// A form's fields: what they hold, and what is said beside them.

const beside = (field, what) => document.getElementById(`${field.id}-${what}`);

export class Fields {
  constructor(form) {
    this.all = [...form.querySelectorAll("input, select, textarea")];
    this.texts = this.all.filter((field) => field.tagName !== "SELECT");
    for (const field of this.texts) {
      field.addEventListener("input", () => {
        this.mark(field, undefined);
        this.count(field);
      });
    }
  }

  values() {
    return Object.fromEntries(this.all.map((field) => [field.name, field.value]));
  }

  fill(values) {
    for (const field of this.all) field.value = values[field.name] ?? field.value;
    this.texts.forEach((field) => this.count(field));
  }

  // Each text exactly as it stands. An optional field that looks empty is left out.
  typed() {
    const given = this.texts.filter((field) => field.required || field.value.trim());
    return Object.fromEntries(given.map((field) => [field.name, field.value]));
  }

  longest() {
    return this.texts.reduce((a, b) => (b.value.length > a.value.length ? b : a)).name;
  }

  // A disabled field would drop the focus, and its text could not be copied.
  lock(locked) {
    for (const field of this.all) {
      field[this.texts.includes(field) ? "readOnly" : "disabled"] = locked;
    }
  }

  // Shows each error beside its field, and moves to the first. Says whether there was any.
  showErrors(errors) {
    for (const field of this.texts) this.mark(field, errors[field.name]);
    const first = this.texts.find((field) => errors[field.name]);
    first?.focus();
    return Boolean(first);
  }

  mark(field, error) {
    beside(field, "error").textContent = error ?? "";
    field.setAttribute("aria-invalid", Boolean(error));
  }

  // The limit counts code points, as spreading a string does. `length` counts an emoji twice.
  count(field) {
    if (!field.dataset.limit) return;
    const [length, limit] = [[...field.value].length, Number(field.dataset.limit)];
    const counted = `${length.toLocaleString("en")} of ${limit.toLocaleString("en")} characters`;
    this.say(field, length > limit / 2 ? counted : "");
    beside(field, "state").classList.toggle("over", length > limit);
  }

  say(field, text) {
    beside(field, "state").textContent = text;
  }
}

// One form, from its first keystroke until its event is in the log.
//
// What is typed is kept in the tab's storage, so it outlasts a reload. So is a signed event whose
// fate is not known. While there is one, the form sends that same event and cannot be edited: a
// second signature could add the note twice.

import { signEvent } from "./events.js";
import { Fields } from "./fields.js";
import { ownKey } from "./keys.js";
import { inWords, isFaithful } from "./measurement.js";
import { TooLong, check, deliver } from "./server.js";

const NEWS = "kernel-ledger news";
const TYPING_PAUSE = 300; // milliseconds

function keep(name, value) {
  try {
    if (value === undefined) sessionStorage.removeItem(name);
    else sessionStorage.setItem(name, JSON.stringify(value));
  } catch {
    // The storage is full. The form still holds its text for as long as the page stays.
  }
}

const kept = (name) => JSON.parse(sessionStorage.getItem(name));

// What came of the form that was sent just before this page was loaded.
export function takeNews() {
  const news = kept(NEWS);
  keep(NEWS, undefined);
  return news;
}

export class RemarkForm {
  // `page` names the ledger, the run and its unit. `reveal` opens the form. `fixed` goes into the
  // event's body as it is.
  constructor(element, page, reveal, fixed = {}) {
    Object.assign(this, { element, page, fixed });
    this.fields = new Fields(element);
    this.button = element.querySelector("button.primary");
    this.action = this.button.textContent;
    this.name = `kernel-ledger ${page.run} ${element.id}`;
    this.busy = false;

    const before = kept(this.name);
    this.unsettled = before?.unsettled;
    if (before) this.fields.fill(before.values);
    if (!this.isBlank()) reveal();

    element.addEventListener("input", () => this.save());
    element.addEventListener("submit", (event) => {
      event.preventDefault();
      this.submit();
    });
    if (element.elements.measured) this.previewWhileTyping(element.elements.measured);
    if (this.unsettled) this.submit();
  }

  isBlank() {
    return !Object.values(this.fields.typed()).some(Boolean);
  }

  save() {
    keep(this.name, { values: this.fields.values(), unsettled: this.unsettled });
  }

  // Empties the form, unless its event may be on its way. Says whether it did.
  discard() {
    if (this.busy || this.unsettled) return false;
    this.element.reset();
    this.fields.showErrors({});
    this.tell("");
    keep(this.name, undefined);
    return true;
  }

  previewWhileTyping(field) {
    let timer;
    const preview = async () => {
      const typed = field.value;
      if (!typed.trim()) return;
      const answer = await check({ measured: typed, run_unit: this.page.unit }).catch(() => ({}));
      if (field.value === typed && isFaithful(typed, answer.measured)) this.showReading(answer);
    };
    field.addEventListener("input", () => {
      this.fields.say(field, "");
      clearTimeout(timer);
      timer = setTimeout(preview, TYPING_PAUSE);
    });
    preview();
  }

  showReading({ measured }) {
    this.fields.say(this.element.elements.measured, `It will be signed as ${inWords(measured)}`);
  }

  async submit() {
    if (this.busy) return;
    this.setBusy(true);
    this.tell("");
    try {
      const inDoubt = Boolean(this.unsettled);
      this.unsettled ??= await this.checkAndSign();
      if (this.unsettled) {
        this.save();
        const result = await deliver(this.unsettled, inDoubt);
        if (this.settle(result)) return; // it stays busy until the page has gone
      }
    } catch (error) {
      this.tell(`This browser could not sign it (${error.message}). Your text is still here.`);
    }
    this.setBusy(false);
  }

  // The words come from the fields, and never from the server. Gives nothing after an error.
  async checkAndSign() {
    const typed = this.fields.typed();
    let answer;
    try {
      answer = await check({ ...typed, run_unit: this.page.unit });
    } catch (error) {
      if (!(error instanceof TooLong)) {
        return this.tell("The site did not answer, so nothing was signed or added. Try again.");
      }
      answer = { errors: { [this.fields.longest()]: "This is far too long. Shorten it." } };
    }
    if (this.fields.showErrors(answer.errors)) return undefined;
    if (!isFaithful(typed.measured, answer.measured)) {
      return this.tell("The site read a measurement that you did not type, so nothing was signed.");
    }
    if (answer.measured) this.showReading(answer);
    const { value, unit } = answer.measured ?? {};
    const measured = value && { value, unit };
    const body = { ...this.fixed, run: this.page.run, type: this.fields.values().type, measured };
    const words = { note: typed.note, environment: typed.environment, url: typed.url };
    return signEvent(await ownKey(), this.page.ledger, this.element.dataset.event, body, words);
  }

  // Says whether the form is finished with.
  settle({ outcome, entry, reason }) {
    if (outcome === "unknown") {
      this.tell(
        "The site's answer was lost, so it is unknown whether this was added. " +
          "Asking again is safe: it cannot be added twice.",
      );
      return false;
    }
    this.unsettled = undefined;
    if (outcome === "refused") {
      this.save();
      this.tell(`It was not added: ${reason}. Your text is still here.`);
      return false;
    }
    keep(this.name, undefined);
    const done = this.element.dataset.done;
    const news = outcome === "added" ? `${done} as entry ${entry}` : `Nothing was added: ${reason}`;
    keep(NEWS, `${news}.`);
    location.reload();
    return true;
  }

  setBusy(busy) {
    this.busy = busy;
    this.fields.lock(busy || Boolean(this.unsettled));
    this.button.setAttribute("aria-disabled", busy);
    this.button.textContent = this.unsettled ? "Ask again" : this.action;
    this.element.querySelector(".progress").textContent = busy ? "Sending…" : "";
  }

  // For trouble that belongs to no one field.
  tell(text) {
    const notice = this.element.querySelector(".trouble");
    notice.textContent = text;
    notice.hidden = !text;
    if (text) notice.focus();
  }
}

// Signs notes, reports and withdrawals in the browser. This file sets up a run's page: it shows the
// forms once it knows that they can work, and otherwise says why not.

import { RemarkForm, takeNews } from "./signing/form.js";
import { obstacle, ownKey, storedKey } from "./signing/keys.js";
import { check } from "./signing/server.js";

const panel = document.getElementById("signing");
const part = (name) => document.getElementById(`signing-${name}`);

function explain(reason) {
  for (const notice of panel.querySelectorAll("[data-reason]")) {
    notice.hidden = notice.dataset.reason !== reason;
  }
}

// Why this key may not add notes or reports, if it may not. Withdrawing needs no grant.
async function refusalOf(key) {
  const usual = panel.dataset.attesters === "granted" ? "ungranted" : undefined;
  if (!key) return usual;
  try {
    const answer = await check({ signer: key.public });
    return answer.key === "allowed" ? undefined : answer.key;
  } catch {
    return usual;
  }
}

function offerKey() {
  const button = part("show-key");
  button.hidden = false;
  button.addEventListener("click", async () => {
    part("key").textContent = (await ownKey()).public;
    part("key").parentElement.hidden = false;
    part("key").focus();
    button.hidden = true;
  });
}

function offerWithdrawal(remark) {
  const entry = Number(remark.dataset.entry);
  remark.insertAdjacentHTML("beforeend", part("withdrawal").innerHTML.replaceAll("ENTRY", entry));
  const [opener, element] = remark.lastElementChild.children;
  const show = (open) => {
    element.hidden = !open;
    opener.hidden = open;
  };
  const form = new RemarkForm(element, panel.dataset, () => show(true), { entry });
  opener.addEventListener("click", () => {
    show(true);
    element.elements.note.focus();
  });
  const keep = () => {
    if (!form.discard()) return;
    show(false);
    opener.focus();
  };
  element.elements.keep.addEventListener("click", keep);
  element.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !element.elements.note.value) keep();
  });
}

function tellNews() {
  const news = takeNews();
  if (!news) return;
  part("news").textContent = news;
  part("news").hidden = false;
  part("news").focus();
  // It must not be taken for the outcome of the next form.
  document.addEventListener("submit", () => (part("news").hidden = true));
}

async function start() {
  const unable = await obstacle();
  if (unable) return explain(unable);
  const key = await storedKey();
  const refusal = await refusalOf(key);
  explain(refusal);
  if (refusal === "ungranted") offerKey();
  for (const details of part("forms").children) {
    const open = () => (details.open = true);
    const form = new RemarkForm(details.querySelector("form"), panel.dataset, open);
    details.hidden = Boolean(refusal) && form.isBlank(); // what was typed before stays in reach
  }
  for (const remark of document.querySelectorAll("[data-signer]")) {
    if (remark.dataset.signer === key?.public && refusal !== "revoked") offerWithdrawal(remark);
  }
  tellNews();
}

start();

// Copy buttons. A page loads this script, and marks a button with the id of what it copies:
//
//   <pre id="command">…</pre> <button type="button" data-copy="command" hidden>Copy</button>
//
// The button is hidden until the script has run, since it does nothing without it.
"use strict";

async function copy(source) {
  try {
    await navigator.clipboard.writeText(source.textContent);
    return true;
  } catch {
    // A page served over plain HTTP has no clipboard API, but may still copy what is selected.
    getSelection().selectAllChildren(source);
    return document.execCommand("copy");
  }
}

for (const button of document.querySelectorAll("button[data-copy]")) {
  const outcome = document.createElement("span");
  outcome.className = "soft small";
  outcome.setAttribute("role", "status");
  button.after(" ", outcome);
  button.addEventListener("click", async () => {
    const copied = await copy(document.getElementById(button.dataset.copy));
    outcome.textContent = copied ? "Copied" : "It is selected; press Ctrl+C to copy it";
  });
  button.addEventListener("blur", () => outcome.replaceChildren());
  button.hidden = false;
}

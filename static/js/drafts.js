// Text that has been typed and not sent. It is kept in the tab, for the person who typed it and nobody else.

const user = document.querySelector("meta[name=user]");
const PREFIX = "draft ";
const ownPrefix = `${PREFIX}${user.content} `;
let hasSignedOut = false;

export const readDraft = (name) => JSON.parse(sessionStorage.getItem(ownPrefix + name));
export const dropDraft = (name) => sessionStorage.removeItem(ownPrefix + name);

export function saveDraft(name, value) {
  try {
    if (!hasSignedOut) sessionStorage.setItem(ownPrefix + name, JSON.stringify(value));
  } catch {
    dropDraft(name); // too large to store; an older version must not come back in its place
  }
}

function dropDrafts(shouldGo) {
  for (const name of Object.keys(sessionStorage)) {
    if (name.startsWith(PREFIX) && shouldGo(name)) sessionStorage.removeItem(name);
  }
}

// When a session ends, the page leaves for the sign-in form. What its fields held is put back afterwards.
const FIELDS = "form :is(textarea:not(#message), input:not([type]), input[type=text], input[type=number])";
const pageName = () => `fields ${location.pathname}`;
const hasSignedInAgain = document.referrer && new URL(document.referrer).pathname === user.dataset.signIn;
const toRestore = new Map(hasSignedInAgain ? readDraft(pageName()) : []);

const nameOf = ({ form, name }) => `${form.getAttribute("hx-post") ?? ""} ${name}`;

export const isWaitingFor = (address, field) => toRestore.has(`${address} ${field}`);

export function restoreFields(root) {
  for (const field of toRestore.size ? root.querySelectorAll(FIELDS) : []) {
    if (!toRestore.has(nameOf(field))) continue;
    field.value = toRestore.get(nameOf(field));
    toRestore.delete(nameOf(field));
  }
}

function rememberFields() {
  const changed = [...document.querySelectorAll(FIELDS)].filter(
    (field) => field.value !== field.defaultValue,
  );
  const typed = changed.map((field) => [nameOf(field), field.value]);
  if (typed.length) saveDraft(pageName(), typed);
}

dropDrafts((name) => !name.startsWith(ownPrefix));
dropDraft(pageName());
restoreFields(document);
addEventListener("pagehide", rememberFields);
document.addEventListener("htmx:afterSettle", () => restoreFields(document));
document.addEventListener("submit", ({ target }) => {
  if (!target.matches("[data-sign-out]")) return;
  hasSignedOut = true;
  dropDrafts(() => true);
});

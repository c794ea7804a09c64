// The provider and assistant forms.
const field = (name) => document.querySelector(`.fields [name=${name}]`);

document.addEventListener("change", ({ target }) => {
  if (target.name !== "preset") return;
  field("name").value = target.value;
  field("base_url").value = target.dataset.url;
  field("api").value = target.dataset.api;
  // One provider's key must not go to another.
  for (const name of ["key", "headers", "model"]) field(name).value = "";
  document.getElementById("report").replaceChildren();
});

// The tools that "all tools" covers need no tick of their own.
function reflectAllTools() {
  const list = document.getElementById("id_tools");
  for (const box of list?.querySelectorAll("input") ?? []) {
    box.closest("div").hidden =
      field("all_tools").checked &&
      !box.checked &&
      field("all_tools").dataset.covered.split(" ").includes(box.value);
  }
  list?.closest("fieldset").toggleAttribute("hidden", !list.querySelector("div:not([hidden])"));
}

// Admins are offered every tool of an assistant that has "all tools".
function warnOfTooManyTools() {
  const warning = document.getElementById("too-many-tools");
  if (!warning) return;
  const list = document.getElementById("id_tools");
  const boxes = [...list.querySelectorAll("input")];
  const offered = boxes.filter((box) => box.checked || field("all_tools").checked);
  warning.hidden = offered.length <= Number(warning.dataset.most);
  list.closest("fieldset").before(warning);
}

reflectAllTools();
warnOfTooManyTools();
document.addEventListener("change", warnOfTooManyTools);
field("all_tools")?.addEventListener("change", reflectAllTools);
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-model]")) field("model").value = target.dataset.model;
});
document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id === "report") target.scrollIntoView({ block: "nearest" });
});

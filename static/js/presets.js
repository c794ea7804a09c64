// Fills the provider form from a preset, and the model field from the fetched list.
const field = (name) => document.querySelector(`.fields [name=${name}]`);

document.addEventListener("change", ({ target }) => {
  if (target.name !== "preset") return;
  field("name").value = target.value;
  field("base_url").value = target.dataset.url;
  field("api").value = target.dataset.api;
  field("key").value = field("model").value = ""; // one provider's key must not go to another
  document.getElementById("report").replaceChildren();
});
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-model]")) field("model").value = target.textContent;
});
document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id === "report") target.scrollIntoView({ block: "nearest" });
});

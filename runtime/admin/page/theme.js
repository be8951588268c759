// Follows the system, until the user chooses the other theme. Choosing the system's own again goes back to following.

function startTheme() {
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => systemIsDark.matches ? "dark" : "light";
  const root = document.documentElement;
  const otherTheme = () => (root.dataset.theme || systemTheme()) === "dark" ? "light" : "dark";
  const label = () => render(byId("theme"), otherTheme() === "dark" ? "Dark theme" : "Light theme");

  root.dataset.theme = withStorage((storage) => storage.getItem("bellows-theme")) ?? "";
  label();
  systemIsDark.onchange = label;
  byId("theme").onclick = () => {
    root.dataset.theme = otherTheme() === systemTheme() ? "" : otherTheme();
    withStorage((storage) => storage.setItem("bellows-theme", root.dataset.theme));
    label();
  };
}

// A browser that blocks site data throws. The choice then lasts until the page is closed.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

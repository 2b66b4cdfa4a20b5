document.title = `${figures.name} · toolwalk report`;
byId("name").textContent = figures.name;
byId("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});
showOverview();
showReader();
showTools();

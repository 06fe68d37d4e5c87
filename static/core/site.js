// The second click of a double click would repeat the action, or press whichever button has
// replaced the first one.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) {
    event.preventDefault();
    event.stopImmediatePropagation();
  }
}, true);

// On a phone the tabs scroll sideways, and the current one may start out of view.
for (const tab of document.querySelectorAll(".tabs [aria-current=page]")) {
  const tabs = tab.parentElement;
  tabs.scrollLeft = tab.offsetLeft - tabs.offsetLeft - (tabs.clientWidth - tab.offsetWidth) / 2;
}

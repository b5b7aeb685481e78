// The `Choice` blocks of blocks.py: a control that shows one of several panels.

import { fitTables } from "./dom.js";

/** Call it after `renderControls` has set each control's value. */
export function renderChoices() {
  for (const choice of document.querySelectorAll(".choice")) {
    const { selectedIndex } = choice.querySelector("select");
    const panels = [...choice.querySelectorAll(".choice-panel")];
    if (!panels[selectedIndex].hidden) continue;
    for (const [index, panel] of panels.entries()) panel.hidden = index !== selectedIndex;
    fitTables(choice);
  }
}

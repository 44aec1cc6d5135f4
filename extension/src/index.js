import { IEditorLanguageRegistry } from '@jupyterlab/codemirror';
import { INotebookTracker } from '@jupyterlab/notebook';

import { highlightCells } from './cells.js';
import { retireDeadExplorers } from './explorers.js';
import { C_LANGUAGE, IR_LANGUAGE } from './language.js';
import { shareOutline } from './outline.js';
import { showProgress } from './progress.js';

export default {
  id: 'ukernel-jupyterlab:plugin',
  description: 'Highlights cells of IR and C, shows progress, and looks after explorers.',
  autoStart: true,
  requires: [IEditorLanguageRegistry, INotebookTracker],
  activate(app, languages, notebooks) {
    languages.addLanguage(IR_LANGUAGE);
    languages.addLanguage(C_LANGUAGE);
    const equip = panel => {
      highlightCells(panel.content);
      showProgress(panel);
      shareOutline(panel);
      retireDeadExplorers(panel);
    };
    notebooks.forEach(equip);
    notebooks.widgetAdded.connect((_, panel) => equip(panel));
  }
};

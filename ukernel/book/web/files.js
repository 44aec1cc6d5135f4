// The files in the file browser, as JupyterLab and as Python need them.

const isNotebook = path => path.endsWith('.ipynb');

// A notebook's file holds each output as a list of lines. A Jupyter server joins them, but
// JupyterLite does not, and HTML would be drawn with a comma after each line.
export function joinLinesOnReading(contents) {
  const get = contents.get.bind(contents);
  contents.get = async (...request) => {
    const file = await get(...request);
    const cells = (file.type === 'notebook' && file.content?.cells) || [];
    for (const { data = {} } of cells.flatMap(cell => cell.outputs ?? [])) {
      for (const [type, value] of Object.entries(data)) {
        if (Array.isArray(value) && !type.endsWith('json')) {
          data[type] = value.join('');
        }
      }
    }
    return file;
  };
}

// Whether the browser holds this file. One that only the site holds has a plain address.
export async function isOwn(contents, path) {
  const address = await contents.getDownloadUrl(path);
  URL.revokeObjectURL(address);
  return address.startsWith('blob:');
}

// JupyterLite would rename or move a file over another, which would be lost. With a server's
// answer, JupyterLab asks first.
export function askBeforeReplacing(contents, lab) {
  const rename = contents.rename.bind(contents);
  contents.rename = async (from, to) => {
    if (await isOwn(contents, to)) {
      const conflict = new Response(null, { status: 409 });
      throw new lab.ServerConnection.ResponseError(conflict, `${to} exists already.`);
    }
    return rename(from, to);
  };
}

// JupyterLite would download week3/a.ipynb as week3_a.ipynb, and a grader goes by the name.
export function downloadUnderOwnName() {
  const shorten = ({ target }) => (target.download &&= target.download.split('/').at(-1));
  document.addEventListener('click', shorten, { capture: true });
}

// As in 00-tour-mine-1.ipynb.
export async function unusedName(contents, path, label) {
  for (let number = 1; ; number++) {
    const name = path.replace(/(\.[^./]*)?$/, `-${label}-${number}$1`);
    if (await contents.get(name).then(() => false, () => true)) {
      return name;
    }
  }
}

// Lets Python read them, and keeps those that it writes. Notebooks stay out.
export class Files {
  constructor(contents) {
    this.contents = contents;
    this.isStale = true;
    contents.fileChanged.connect(this.notice, this);
  }

  dispose() {
    this.contents.fileChanged.disconnect(this.notice, this);
  }

  notice(_, { oldValue, newValue }) {
    this.isStale ||= [oldValue, newValue].some(file => file?.path && !isNotebook(file.path));
  }

  // Every file's bytes by its path, or null if Python has them already.
  async changes() {
    if (!this.isStale) {
      return null;
    }
    this.isStale = false;
    const files = {};
    await this.read('', files);
    return files;
  }

  async read(folder, files) {
    for (const { path, type } of (await this.contents.get(folder, { content: true })).content) {
      if (type === 'directory') {
        await this.read(path, files);
      } else if (!isNotebook(path)) {
        const { content, format } = await this.contents.get(path, { content: true });
        files[path] =
          format === 'base64'
            ? Uint8Array.from(atob(content), each => each.charCodeAt(0))
            : new TextEncoder().encode(format === 'json' ? JSON.stringify(content) : content);
      }
    }
  }

  async save(written) {
    for (const [path, bytes] of Object.entries(written)) {
      if (!isNotebook(path)) {
        await this.makeFolder(path.split('/').slice(0, -1));
        const content = btoa(Array.from(bytes, byte => String.fromCharCode(byte)).join(''));
        await this.contents.save(path, { type: 'file', format: 'base64', content });
      }
    }
  }

  async makeFolder(names) {
    const path = names.join('/');
    await this.contents.get(path).catch(async () => {
      await this.makeFolder(names.slice(0, -1));
      await this.contents.save(path, { type: 'directory', format: 'json' });
    });
  }
}

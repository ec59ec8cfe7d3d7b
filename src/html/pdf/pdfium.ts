// PDFium is the PDF reader of Chromium. The build bundles this file and copies the WebAssembly beside it, which spares
// users the rest of the package.
import { createRequire } from 'node:module';

export { init } from '@embedpdf/pdfium';

export const WASM_PATH = createRequire(import.meta.url).resolve('@embedpdf/pdfium/pdfium.wasm');

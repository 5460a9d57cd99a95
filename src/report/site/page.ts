import { createHash } from 'node:crypto';
import { readAsset } from '../../support/assets.js';

/** Made by scripts/build-report.js. */
const client = (extension: 'js' | 'css') => readAsset(`dist/report/client.${extension}`);

/** Only the page's own script runs, and nothing is loaded. The chart library writes inline styles. */
export function contentPolicyFor(connect: "'none'" | "'self'"): string {
  const hash = createHash('sha256').update(client('js')).digest('base64');
  return [
    "default-src 'none'",
    `script-src 'sha256-${hash}'`,
    "style-src 'unsafe-inline'",
    'img-src data:',
    `connect-src ${connect}`,
    "base-uri 'none'",
    "form-action 'none'",
  ].join('; ');
}

/** A report file has its data between the two halves. Nothing from a run is ever written here as markup. */
export function pageHalves(policy: string): [string, string] {
  const opening = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>ahe report</title>
<link rel="icon" href="data:,">
<style>${client('css')}</style>
</head>
<body>
<div id="app"></div>
<noscript>This report needs JavaScript.</noscript>
`;
  return [opening, `<script>${client('js')}</script>\n</body>\n</html>\n`];
}

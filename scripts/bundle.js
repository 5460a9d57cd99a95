// The build's steps after tsc.
await import('./build-report.js');
await import('./build-validators.js');
await import('./build-profiles.js');
await import('./build-entries.js');
await import('./build-quick-commands.js');

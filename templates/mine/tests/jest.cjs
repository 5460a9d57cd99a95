// A Jest reporter that writes the lines of results.txt. Jest has no JUnit reporter of its own.
const { appendFileSync } = require('node:fs');
const { relative } = require('node:path');

const STATUSES = { passed: 'pass', failed: 'fail' };

module.exports = class {
  onTestResult({ path }, { testResults }) {
    for (const { status, ancestorTitles, title } of testResults) {
      const name = [relative('.', path), ...ancestorTitles, title].join(' > ').replace(/\s+/g, ' ');
      appendFileSync(process.env.AHE_RESULTS, `${STATUSES[status] ?? 'skip'}\t${name}\n`);
    }
  }
};

import { render } from 'preact';
import { PARTS, type Report } from '../data.js';
import './style.css';

void fetch(PARTS.report).then(async (response) => {
  const report: Report = await response.json();
  render(<h1>{report.name}</h1>, document.body);
});

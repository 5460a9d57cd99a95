const price = require('../money/price.cjs');

module.exports = (items) => items.map(([name, cents]) => name.padEnd(10, '.') + price(cents).padStart(10)).join('\n');

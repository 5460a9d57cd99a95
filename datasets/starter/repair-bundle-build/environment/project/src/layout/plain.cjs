const price = require('../money/price.cjs');

module.exports = (items) => items.map(([name, cents]) => `${name}: ${price(cents)}`).join('\n');

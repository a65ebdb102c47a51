#include "problem.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <memory>
#include <numbers>
#include <numeric>
#include <sstream>

#include "base/error.h"
#include "base/random.h"
#include "base/text.h"

namespace tune::internal {
namespace {

using Numbers = std::vector<double>;

double Square(double x) { return x * x; }

double Branin(const Numbers& u) {
  using std::numbers::pi;
  const double x = 15 * u[0] - 5;
  return Square(15 * u[1] - 5.1 * Square(x / (2 * pi)) + 5 * x / pi - 6) +
         10 * (1 - 1 / (8 * pi)) * (1 + std::cos(x));
}

double Hartmann6(const Numbers& u) {
  struct Well {
    double depth;
    std::array<double, 6> steepness, centre;
  };
  static constexpr std::array<Well, 4> kWells = {{
      {1.0,
       {10, 3, 17, 3.5, 1.7, 8},
       {0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886}},
      {1.2,
       {0.05, 10, 17, 0.1, 8, 14},
       {0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991}},
      {3.0,
       {3, 3.5, 1.7, 10, 17, 8},
       {0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650}},
      {3.2,
       {17, 8, 0.05, 10, 0.1, 14},
       {0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381}},
  }};
  double loss = 3.322368011415515;
  for (const Well& well : kWells) {
    double distance = 0;
    for (size_t i = 0; i < u.size(); ++i) {
      distance += well.steepness[i] * Square(u[i] - well.centre[i]);
    }
    loss -= well.depth * std::exp(-distance);
  }
  return loss;
}

double Bowl(const Numbers& u) {
  double loss = 0;
  for (const double x : u) loss += Square(x - 0.3);
  return loss;
}

Problem OnUnitCube(int axes, double (*function)(const Numbers&)) {
  Problem problem{.loss = [function](const Json& config) {
    return function(Numbers(config.begin(), config.end()));
  }};
  for (int i = 0; i < axes; ++i) {
    problem.space["x" + std::to_string(i)] = {{"uniform", {0, 1}}};
  }
  return problem;
}

struct Column {
  std::string name;
  size_t size = 0;
  bool ordered = false;
};

// The last column varies fastest in `rows`, each a loss and then its curve.
Problem FromTable(const std::vector<Column>& columns,
                  std::vector<Numbers> rows) {
  Problem problem;
  for (const Column& column : columns) {
    std::vector<int> indices(column.size);
    std::iota(indices.begin(), indices.end(), 0);
    problem.space[column.name][column.ordered ? "ordinal" : "choice"] = indices;
  }
  for (const Numbers& row : rows) problem.losses.push_back(row.at(0));
  std::ranges::sort(problem.losses);
  const auto row_of = [columns,
                       table = std::make_shared<const std::vector<Numbers>>(
                           std::move(rows))](const Json& config) {
    size_t row = 0;
    for (const Column& column : columns) {
      row = row * column.size + config.at(column.name).get<size_t>();
    }
    return table->at(row);
  };
  problem.loss = [row_of](const Json& config) { return row_of(config)[0]; };
  problem.curve = [row_of](const Json& config) {
    const Numbers row = row_of(config);
    return Numbers(row.begin() + 1, row.end());
  };
  return problem;
}

// Effects of unequal weight, ridges between pairs, and noise, seen through a
// scale that is heavy-tailed, saturating or plain, as real metrics are.
Problem Synthetic(uint64_t seed) {
  Random random(DeriveSeed(seed, "synthetic"));
  const double categorical_share = Square(random.Unit());
  std::vector<Column> columns;
  std::vector<Numbers> places;  // Each value's signed distance from the best.
  Numbers weights;
  size_t cells = 1;
  while (cells < 10'000) {
    const bool ordered = random.Unit() > categorical_share;
    const size_t size = ordered ? 3 + random.Below(8) : 2 + random.Below(4);
    const double best = 1.4 * random.Unit() - 0.2;
    Numbers& place = places.emplace_back();
    for (size_t i = 0; i < size; ++i) {
      place.push_back((ordered ? i / (size - 1.0) : random.Unit()) - best);
    }
    columns.push_back({"p" + std::to_string(columns.size()), size, ordered});
    weights.push_back(std::exp(0.8 * random.Normal()));
    cells *= size;
  }
  const double noise = 0.01 + 0.04 * random.Unit();
  std::vector<Numbers> rows(cells);
  for (size_t cell = 0; cell < cells; ++cell) {
    Numbers x(columns.size());
    for (size_t i = x.size(), rest = cell; i-- > 0; rest /= columns[i].size) {
      x[i] = places[i][rest % columns[i].size];
    }
    double loss = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      const double next = x[(i + 1) % x.size()];
      loss += weights[i] * std::pow(std::abs(x[i]), x[i] > 0 ? 2.5 : 1.5) +
              (i % 2 == 0 ? Square(x[i] + next) / 2
                          : Square(std::sin(5 * x[i] + 3 * next + seed)) / 8);
    }
    loss += noise * (1 + loss) * random.Normal();
    rows[cell] = {seed % 3 == 0   ? std::exp(3 * loss)
                  : seed % 3 == 1 ? std::tanh(loss - 1.5)
                                  : loss};
  }
  return FromTable(columns, std::move(rows));
}

// Unpacked, if it is packed.
std::string ReadWhole(const std::filesystem::path& path) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(
      gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw InputError("cannot read " + path.string());
  std::string text;
  std::array<char, 1 << 16> block{};
  for (int size = 0;
       (size = gzread(file.get(), block.data(), block.size())) > 0;) {
    text.append(block.data(), size);
  }
  return text;
}

Strings CellsOf(const std::string& line) {
  Strings cells;
  std::istringstream stream(line.substr(0, line.find('\r')));
  for (std::string cell; std::getline(stream, cell, ',');)
    cells.push_back(cell);
  return cells;
}

Problem ReadTask(const std::filesystem::path& folder) {
  const Json about = Parse(ReadWhole(folder / "task.json"));
  std::istringstream table(ReadWhole(folder / about.at("table")));
  std::string line;
  std::getline(table, line);
  std::vector<Column> columns;
  for (const std::string& name : CellsOf(line)) {
    if (name == "value") break;
    const Json& parameter = about.at("params").at(name);
    columns.push_back(
        {name, parameter.at("values").size(), parameter.at("ordered")});
  }
  std::vector<Numbers> rows(about.at("rows").get<size_t>());
  while (std::getline(table, line)) {
    const Strings cells = CellsOf(line);
    size_t row = 0;
    for (size_t i = 0; i < columns.size(); ++i) {
      const Json& values = about["params"][columns[i].name]["values"];
      const Json value = values[0].is_string() ? Json(cells.at(i))
                                               : Json(std::stod(cells.at(i)));
      const auto found = std::find(values.begin(), values.end(), value);
      if (found == values.end()) throw InputError("unlisted value in " + line);
      row = row * columns[i].size + (found - values.begin());
    }
    for (size_t i = columns.size(); i < cells.size() && !cells[i].empty();
         ++i) {
      rows.at(row).push_back(std::stod(cells[i]));
    }
  }
  return FromTable(columns, std::move(rows));
}

}  // namespace

Problem MakeProblem(const std::string& name) {
  if (name == "branin") return OnUnitCube(2, Branin);
  if (name == "hartmann6") return OnUnitCube(6, Hartmann6);
  if (name == "bowl10") return OnUnitCube(10, Bowl);
  if (name.starts_with("synthetic:")) {
    return Synthetic(std::stoull(name.substr(name.find(':') + 1)));
  }
  return ReadTask(name);
}

}  // namespace tune::internal

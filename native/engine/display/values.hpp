// How reports show elements, indices and routes.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "core/array/layout.hpp"
#include "core/array/number.hpp"

namespace gpudiff {

std::string number_text(const Number& number, int digits = 6);
// Non-finite values are "nan", "inf" and "-inf".
nlohmann::ordered_json real_json(double value);
// A complex one is [real, imaginary].
nlohmann::ordered_json number_json(const Number& number, DType dtype = DType::float64);
// "[3, 4]", or "[3].x" where the last axis has names.
std::string index_text(const Index& index, const std::vector<std::string>& field_names = {});
std::string route_text(const std::string& route);
// Pads every column to its widest cell: the first to the left, the others to the right.
std::vector<std::string> aligned(const std::vector<std::vector<std::string>>& rows, const std::string& gap);

}  // namespace gpudiff

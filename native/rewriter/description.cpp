#include "rewriter/description.hpp"

#include "core/base/json.hpp"
#include "rewriter/system.hpp"

namespace gpudiff::rewriter {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Site, source, callers, is_by_warp, function, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Description, refusal, sites, blind_opcodes, globals, constants,
                                   lost_variables)

void write_description(const std::filesystem::path& path, const Description& description) {
  write_file(path, nlohmann::json(description).dump(-1, ' ', false, Json::error_handler_t::replace));
}

Description read_description(const std::filesystem::path& path) {
  return nlohmann::json::parse(read_file(path)).get<Description>();
}

}  // namespace gpudiff::rewriter
